import pytest

pytest.register_assert_rewrite("on_any_cluster")


@pytest.fixture(scope="session")
def sales(tmp_path_factory):
    from on_any_cluster import write_sales

    folder = tmp_path_factory.mktemp("sales")
    write_sales(folder)
    return folder
