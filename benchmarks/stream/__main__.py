import typer

from benchmarks.stream import latency, memory, throughput

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (throughput.throughput, latency.latency, memory.backlog, memory.swaps, memory.swelling):
    app.command()(command)
app()
