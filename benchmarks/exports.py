"""Combining exports through HTTP, beside Polars doing the bare pivot; and writing a workbook."""

import io
import tempfile
import time
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import service
from benchmarks.upload import best_time
from mixwell.report.workbook.writing import Book, Sheet

WEEKS = 156
# Groups, channels, and campaigns of each channel.
SIZES = [(1, 5, 1), (20, 8, 3), (200, 10, 2)]


def exports(groups, channels, campaigns, weeks=range(WEEKS)):
    random, first = np.random.default_rng(1), np.datetime64(date(2022, 1, 3))
    days = pl.DataFrame({"date": first + np.arange(7 * weeks.start, 7 * weeks.stop)})
    geos, media, lines = (
        pl.DataFrame({name: [f"{name} {index}" for index in range(count)]})
        for name, count in {"geo": groups, "channel": channels, "campaign": campaigns}.items()
    )
    ads = days.join(geos, how="cross").join(media, how="cross").join(lines, how="cross")
    cost = random.gamma(2, 40, ads.height).round(2)
    sales = days.gather_every(7).rename({"date": "week"}).join(geos, how="cross")
    return (
        ads.with_columns(cost=cost, impressions=random.poisson(90 * cost)),
        sales.with_columns(revenue=random.gamma(50, 900, sales.height)),
    )


def parquet(table):
    table.write_parquet(file := io.BytesIO())
    return file.getvalue()


def polars_alone(ads, sales):
    weekly = pl.read_parquet(ads).with_columns(week=pl.col("date").dt.truncate("1w"))
    values = ["cost", "impressions"]
    wide = weekly.pivot("channel", index=["geo", "week"], values=values, aggregate_function="sum")
    parquet(wide.join(pl.read_parquet(sales), ["geo", "week"]))


def combiner(api, ads, sales, **fields):
    sources = [
        {"dataset_id": api.upload(parquet(ads)), "group": "geo", "names_from": "channel"},
        {"dataset_id": api.upload(parquet(sales)), "group": "geo"},
    ]
    return lambda: (
        api.post("/v1/datasets/combine", json={"sources": sources, **fields})
        .raise_for_status()
        .json()
    )


def workbook(path, ads):
    with Book(path, "Ads") as book:
        book.add_table(Sheet("ads", ads.columns, ads.iter_rows(), ads.head(2_000).rows()))


def main() -> None:
    with service() as api, tempfile.TemporaryDirectory() as folder:
        for size in SIZES:
            ads, sales = exports(*size)
            whole = combiner(api, ads, sales)
            newer = exports(*size, range(WEEKS - 1, WEEKS + 1))
            append = combiner(api, *newer, append_to=whole()["id"])
            alone = best_time(partial(polars_alone, parquet(ads), parquet(sales)))
            print(
                f"{ads.height:,} rows: combine {best_time(whole):.2f} s, Polars alone "
                f"{alone:.2f} s; append two weeks {best_time(append):.2f} s"
            )
        started = time.process_time()
        workbook(Path(folder) / "ads.xlsx", ads.head(200_000))
        seconds = (time.process_time() - started) / 1.2
        print(f"A workbook takes {seconds:.1f} s of processor time for a million cells")
