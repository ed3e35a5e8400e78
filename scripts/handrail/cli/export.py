"""`handrail export`"""

import click

from handrail.cli import current_project
from handrail.cli.audit import reading
from handrail.cli.audit.collector import DEFAULT_ENDPOINT, Collector, ExportError
from handrail.cli.audit.export import Export
from handrail.cli.audit.reader import LogReader
from handrail.core.text import count


@click.command()
@click.option(
    "--endpoint",
    metavar="URL",
    default="",
    help=f"The collector. The default is $OTEL_EXPORTER_OTLP_ENDPOINT, or {DEFAULT_ENDPOINT}.",
)
@click.option("--from-start", is_flag=True, help="Also send the records that this collector already has.")
def export(endpoint: str, from_start: bool) -> None:
    """Send the audit log's new records to an OpenTelemetry collector."""
    project = current_project()
    collector = Collector(endpoint)
    job = Export(project, collector)
    if not LogReader(project).names():
        reading.note(reading.nothing_found(project))
        return
    try:
        job.send(from_start=from_start)
    except (ExportError, OSError) as error:
        raise ExportError(f"{error}\nSent {count(job.sent, 'record')}. The next run goes on from there.") from None
    click.echo(f"Sent {count(job.sent, 'record')} to {collector.name}.")
    if job.rejected:
        raise click.ClickException(f"the collector rejected {count(job.rejected, 'record')}: {job.objection}")
