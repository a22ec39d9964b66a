"""Work on a graph, spread over the workers of a Dask cluster. Dask is imported on first use."""

from gpulp.cluster.team import Job, Team, current_team, team_of

__all__ = ["Job", "Team", "current_team", "team_of"]
