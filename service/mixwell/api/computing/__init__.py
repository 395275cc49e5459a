"""Work on whole tables, done in processes that can be measured and ended."""
