"""A module for each kind of job, named after it.

Each has `run(request, inputs: Inputs, workspace: Workspace) -> Result`, and is given the request
as the type that its row in `mixwell.kinds` names.
It may list modules that it imports late as `PRELOAD`; a worker
imports those when it has nothing to do. Jobs are forked from the process that imports all of
these, so none may start a thread pool (by running Polars or OpenMP) as it is imported.
"""
