import time


def until(condition, seconds=120, every=0.02):
    """The condition's first true value. The deadline is generous, for loaded machines."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "Waited in vain."
        time.sleep(every)
    return value
