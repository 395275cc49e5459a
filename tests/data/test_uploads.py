import io

import polars as pl


def test_a_messy_upload_is_stored_as_the_clean_table_is(api):
    clean = "week,site,tv\n2020-08-30,007,1200.5\n2020-09-06,007,0\n2020-09-13,007,85857\n"
    messy = (
        "Mediaplan für 2020\r\n\r\n week ;site;tv\r\n30.08.2020;007;1.200,50 €\r\n"
        "06.09.2020;007;-\r\n13.09.2020;007;85.857\r\nSumme;;87.057,50 €\r\n;;\r\n"
    )
    one, other = (
        pl.read_parquet(io.BytesIO(api.get(f"/v1/datasets/{id}/data?format=parquet").content))
        for id in (api.upload(clean), api.upload(messy.encode("cp1252")))
    )
    assert one["tv"].to_list() == [1200.5, 0, 85857]
    assert (other.schema, other.rows()) == (one.schema, one.rows())


def test_an_ambiguous_upload_names_the_option_that_then_settles_it(api):
    content = "day,y\n01/02/2024,1\n"
    response = api.post("/v1/datasets", content=content)
    assert response.status_code == 422
    assert "`date_order=mdy`" in response.text
    dataset_id = api.upload(content, date_order="mdy", text=["y"])
    assert api.read(f"/v1/datasets/{dataset_id}/data") == [{"day": "2024-01-02", "y": "1"}]
