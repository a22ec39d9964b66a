"""gpulp inside other libraries."""
