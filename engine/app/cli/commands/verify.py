"""`antipode verify`: score each probe against the identity that it claims."""

from argparse import ArgumentParser

from engine.app.cli.probe_command import configure_probe_command
from engine.gallery.matching import verify
from engine.gallery.reports.verification import present_verification, summarise_verification
from engine.gallery.settings import VerifySettings


def configure(parser: ArgumentParser) -> None:
    configure_probe_command(
        parser, VerifySettings, verify, present_verification, summarise_verification
    )
