import json
from types import SimpleNamespace

import pytest


@pytest.fixture
def call(capsys):
    """Run a command's `main`, and give back its exit code and its two streams."""

    def run(command, *arguments):
        code = command.main([str(each) for each in arguments])
        out, err = capsys.readouterr()
        strict = {"parse_constant": pytest.fail}
        result = json.loads(out, **strict) if "--json" in arguments and code == 0 else None
        return SimpleNamespace(code=code, out=out, err=err, json=result)

    return run


@pytest.fixture
def save(tmp_path):
    def write(*tables):
        paths = [
            tmp_path / f"table{len(list(tmp_path.iterdir())) + at}.csv" for at in range(len(tables))
        ]
        for table, path in zip(tables, paths, strict=True):
            table.to_csv(path, index=False)
        return paths

    return write
