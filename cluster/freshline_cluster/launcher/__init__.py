"""The one way to start or join Ray. Ray reads its settings on import, so import it only inside these blocks."""

from freshline_cluster.launcher.environment import client_environment, cluster_environment
from freshline_cluster.launcher.lock import exclusive
from freshline_cluster.launcher.runtime import Runtime, Waiting, attach, local_ray

__all__ = ["Runtime", "Waiting", "attach", "client_environment", "cluster_environment", "exclusive", "local_ray"]
