"""The options that say how photos become embeddings, wherever a command takes DATA."""

from argparse import ArgumentParser, Namespace

from engine.app.cli.command import add_settings, read_settings
from engine.data.photo_settings import PhotoSettings


def add_photo_options(parser: ArgumentParser) -> None:
    add_settings(parser.add_argument_group("reading photos"), PhotoSettings)


def read_photo_settings(arguments: Namespace) -> PhotoSettings:
    return read_settings(arguments, PhotoSettings)
