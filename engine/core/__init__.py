"""What every layer uses: errors, progress, settings, workers, files, JSON and wording."""
