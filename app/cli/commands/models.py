"""logitd models"""

from argparse import Namespace

from app.cli.client import Client, model_path
from app.cli.summary import show_card, show_models
from app.cli.terminal import show_json


def run(arguments: Namespace) -> None:
    with Client(arguments.url) as client:
        if arguments.model:
            card = client.json("GET", model_path(arguments.model))
            return show_json(card) if arguments.json else show_card(card, client.url)
        listing = client.json("GET", "/models?limit=1000" if arguments.all else "/models")
        while arguments.all and listing["next"]:
            page = client.json("GET", f"/models?{listing['next'].partition('?')[2]}")
            listing["models"] += page["models"]
            listing["next"] = page["next"]
    return show_json(listing) if arguments.json else show_models(listing)
