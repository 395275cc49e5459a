"""How the time and memory of a default fit grow with the data."""

from benchmarks import accuracy, worlds
from benchmarks.features import made_up
from benchmarks.harness import least_ess, peak_memory, service, timed_fit


def measured(api, label, table, columns):
    dataset = {"dataset_id": api.upload(table), "columns": columns}
    with peak_memory() as peak:
        seconds, summary = timed_fit(api, dataset)
    figures = f"{seconds:.1f} s, ESS {least_ess(summary):.0f}, {peak[0]:.0f} MB"
    print(f"{label}: {len(table):,} rows, {figures}", flush=True)
    return seconds, summary


def main():
    with service() as api:
        small = [worlds.own(seed) for seed in range(1, 4)]
        usual = min(measured(api, "five channels", own.table, own.columns)[0] for own in small)
        large = worlds.outside("recovery_large_2148")
        seconds, summary = measured(api, "50 geos, 30 channels", large.table, large.columns)
        held = accuracy.scores(large, accuracy.contributions(summary))["held"]
        print(f"  {seconds / usual:.0f} times the quickest of five channels; {held:.0%} held")
        for label, shape in {
            "sites": {"groups": 100, "periods": 200, "channels": 2, "counts": True},
            "geos": {"groups": 20, "periods": 156, "channels": 5},
        }.items():
            tables = (made_up(**shape | {"groups": shape["groups"] * times}) for times in (1, 10))
            once, tenfold = (measured(api, label, table, roles)[0] for table, _, roles in tables)
            print(f"  ten times the rows take {tenfold / once:.1f} times as long", flush=True)
