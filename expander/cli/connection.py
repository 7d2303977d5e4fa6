"""The flags for the cluster's address and credentials."""

from functools import partial
from pathlib import Path
from typing import Annotated

from expander.cli.flags import create_option

create_cluster_option = partial(create_option, rich_help_panel="Cluster")

Url = Annotated[str | None, create_cluster_option("url", "The cluster's URL.")]
CloudId = Annotated[
    str | None, create_cluster_option("cloud-id", "An Elastic Cloud ID, in place of the URL.")
]
ApiKey = Annotated[str | None, create_cluster_option("api-key", "An API key, encoded or as ID:SECRET.")]
Username = Annotated[str | None, create_cluster_option("username", "The user name for basic authentication.")]
Password = Annotated[str | None, create_cluster_option("password", "The password for basic authentication.")]
CaCerts = Annotated[
    Path | None,
    create_cluster_option(
        "ca-certs",
        "The PEM file of the authority that signed the cluster's certificate.",
        exists=True,
        dir_okay=False,
    ),
]
