"""Look into a report's tables."""

from raycl.report.tables.contents import all_tables

OPENAI = {"backbone": "ViT-B-16/openai", "dataset": "CIFAR", "benchmark": "cifar100", "tasks": 10}


def table_of(results, name, baseline=None):
    [table] = all_tables(results, baseline)[name]
    return table


def column(table, name):
    [position] = [index for index, heading in enumerate(table.header) if name in (heading.name, str(heading))]
    return {row[0].text: row[position] for row in table.rows}


def texts(table, name):
    return {label: str(entry) for label, entry in column(table, name).items()}


def ranks(table, name):
    return {label: entry.rank for label, entry in column(table, name).items()}
