import click


@click.group("eval")
def eval_() -> None:
    """Keep a clean eval set, and score model versions on it."""
