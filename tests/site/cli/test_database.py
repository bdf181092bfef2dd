import sqlite3
from contextlib import closing

import psycopg
import pytest


def sql(url, statement):
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as database, database:
            return database.execute(statement).fetchall()
    with psycopg.connect(url) as database:
        cursor = database.execute(statement)
        return cursor.fetchall() if cursor.description else []


def test_another_projects_database_is_left_alone(install, database_url):
    sql(database_url, "CREATE TABLE shop_order (id integer)")
    result = install("server", database_url).run("serve", "--port", "0")
    assert result.returncode == 1
    assert "DATABASE_URL has another project's tables (shop_order)" in result.stderr
    tables = (
        "SELECT name FROM sqlite_master"
        if database_url.startswith("sqlite")
        else "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
    )
    assert sql(database_url, tables) == [("shop_order",)]


def test_roles_are_refreshed_with_no_migration_due(install, tmp_path):
    url, rights = f"sqlite:///{tmp_path}/db", "SELECT count(*) FROM auth_group_permissions"
    server = install("server", url)
    server.run("login")
    before = sql(url, rights)
    sql(url, "DELETE FROM auth_group_permissions")
    server.run("login")
    assert sql(url, rights) == before != [(0,)]


def test_a_newer_releases_database_gets_a_warning(install, tmp_path):
    url = f"sqlite:///{tmp_path}/db"
    server = install("server", url)
    assert "newer release" not in server.run("login").stderr
    sql(url, "INSERT INTO django_migrations VALUES (999, 'ledger_app', '0099_x', '2030-01-01')")
    result = server.run("login")
    assert result.returncode == 0
    assert "newer release of Condensate migrated this database (ledger_app.0099_x)" in result.stderr
    assert "Back up with that" in server.run("backup", tmp_path / "backup").stderr


def test_a_server_with_another_key_is_refused_until_the_key_is_replaced(install, cluster):
    url = cluster.new_database()
    first, second = install("first", url).serve(), install("second", url)
    result = second.run("serve", "--port", "0")
    assert result.returncode == 1
    assert "CONDENSATE_SECRET_KEY" in result.stderr
    assert second.run("rekey").returncode == 0
    (second.home / "token").write_text(first.token)
    assert second.serve().call("/healthz")[0] == 200


@pytest.mark.parametrize(("encoding", "warns"), [("LATIN1", True), ("UTF8", False)])
def test_a_database_that_cannot_hold_all_text_gets_a_warning(install, cluster, encoding, warns):
    with psycopg.connect(cluster.url, autocommit=True) as other:
        other.execute(f"CREATE DATABASE in_{encoding} ENCODING {encoding} TEMPLATE template0")
    server = install("server", f"{cluster.url.rpartition('/')[0]}/in_{encoding.lower()}").serve()
    assert (f"is in {encoding}" in server.log.read_text()) == warns
