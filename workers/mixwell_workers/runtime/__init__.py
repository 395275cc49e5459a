"""The processes of a worker.

worker        sweeps, reports that it is alive, and ends if any of these three does
  lane        Celery on the `long` queue; a thread supervises each job
  lane        Celery on the `quick` queue
  spawner     has imported the numeric libraries, and forks a child for each job
    child     runs the job, in a process group with its guardian and CmdStan's chains
"""
