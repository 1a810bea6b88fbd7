"""Long checks of what logitd promises under failure and load: `python -m drills.<name>`."""
