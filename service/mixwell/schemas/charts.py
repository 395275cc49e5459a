"""The charts of a job's report, one by one."""

from typing import Literal

from mixwell.schemas.base import Schema

ChartFormat = Literal["json", "svg", "png"]


class ChartLink(Schema):
    name: str
    title: str
    url: str


class Charts(Schema):
    charts: list[ChartLink]
