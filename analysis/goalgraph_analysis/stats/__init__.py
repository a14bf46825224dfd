"""The statistics themselves: numbers in, a comparison or a power curve out. They know nothing of designs."""
