"""What the compose file lets the network reach."""

from pathlib import Path

import yaml

SERVICES = yaml.safe_load((Path(__file__).parents[1] / "docker-compose.yml").read_text())["services"]


def test_every_published_port_needs_a_key():
    published = [service["environment"] for service in SERVICES.values() if "ports" in service]
    assert published
    for environment in published:
        assert "QGP_API_KEYS" in environment
        assert "QGP_ALLOW_KEYLESS" not in environment


def test_seaweedfs_is_reached_only_through_its_s3_port():
    options = SERVICES["s3"]["command"].split()
    assert {"-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1"} <= set(options)
    relay = SERVICES["s3"]["network_mode"].removeprefix("service:")
    assert SERVICES[relay]["command"] == "TCP-LISTEN:9000,fork,reuseaddr TCP:127.0.0.1:8333"
    assert SERVICES["api"]["environment"]["AWS_ENDPOINT_URL"] == f"http://{relay}:9000"
