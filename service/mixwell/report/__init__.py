"""Result documents as words, charts and one HTML page. Importing this loads none of them."""
