"""Whole runs, and what is kept between them: baselines, replay files and saved cases."""
