"""Calls evpipe.diff on two CSV files, which it first loads in the way that its argument names."""

import csv
import importlib
import os
import sys


def load(how: str, path: str) -> object:
    if how == "paths":
        return path
    if how == "dicts":
        with open(path, encoding="utf-8") as file:
            return [{"id": row["id"], "correct": float(row["correct"])} for row in csv.DictReader(file)]
    return importlib.import_module(how).read_csv(path)


def main(how: str, package: str, binary: str) -> None:
    sys.path.insert(0, package)
    os.environ["EVPIPE_BINARY"] = binary
    evpipe = importlib.import_module("evpipe")
    print(evpipe.diff(load(how, "before.csv"), load(how, "after.csv")))


if __name__ == "__main__":
    main(*sys.argv[1:])
