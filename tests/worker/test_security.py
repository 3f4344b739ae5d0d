"""A worker with the least rights, on a broker that demands SASL over TLS and a Redis that has a password."""

import signal
import socket
from contextlib import ExitStack

import orjson
import pytest
import trustme
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)

from benchmarks.cluster import Cluster, fresh_settings, wait_for
from benchmarks.faults.run import SABOTAGED
from benchmarks.faults.sabotage import POISON
from clinorm.stream import kafka
from deploy import stack
from tests.services import unavailable
from tests.worker.streams import put, read, result_of

KAFKA_PASSWORD, REDIS_PASSWORD, TOKEN = "kafka-s3cret", "redis-s3cret", "bearer-token-s3cret"
MARK = "zzpatientzz"  # in every text, id and field that is sent
# The table in docs/security.md, without the one right that a worker can do without.
RIGHTS = {
    "entries": ["READ"],
    "decisions": ["READ", "DESCRIBE_CONFIGS"],
    "normalized": ["WRITE"],
    "review": ["WRITE"],
    "rejected": ["WRITE"],
}


def secure_broker(folder, port):
    accounts = f'user_admin="admin" user_worker="{KAFKA_PASSWORD}"'
    login = f"org.apache.kafka.common.security.plain.PlainLoginModule required {accounts};"
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "server.pem",
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": login,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:admin;User:ANONYMOUS",  # the broker talks to itself on its plain port
    }
    return stack.Kafka(folder / "kafka", listeners={"SASL_SSL": port}, properties=properties)


def client_file(folder, user, password):
    lines = ["security.protocol=SASL_SSL", "sasl.mechanism=PLAIN", f"ssl.ca.location={folder / 'ca.pem'}"]
    path = folder / f"{user}.properties"
    path.write_text("\n".join([*lines, f"sasl.username={user}", f"sasl.password={password}"]))
    return path


def grant(settings):
    wanted = [(ResourceType.GROUP, settings.group, "READ")]
    for topic, rights in RIGHTS.items():
        wanted += [(ResourceType.TOPIC, getattr(settings, f"{topic}_topic"), right) for right in rights]
    literal, allow = ResourcePatternType.LITERAL, AclPermissionType.ALLOW
    acls = [
        AclBinding(kind, name, literal, "User:worker", "*", AclOperation[r], allow)
        for kind, name, r in wanted
    ]
    admin = kafka.admin(settings)
    for outcome in admin.create_acls(acls).values():
        outcome.result()


@pytest.fixture(scope="module")
def cluster(apache_kafka, model_path, tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("secure"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    issued = authority.issue_cert("127.0.0.1")
    key = load_pem_private_key(issued.private_key_pem.bytes(), None)
    pkcs8 = key.private_bytes(
        Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()
    )  # the only form that Java reads
    (folder / "server.pem").write_bytes(pkcs8 + issued.cert_chain_pems[0].bytes())
    kafka_port, redis_port = stack.free_port(), stack.free_port()
    tls = ["--tls-port", redis_port, "--tls-auth-clients", "no", "--requirepass", REDIS_PASSWORD]
    tls += ["--tls-cert-file", folder / "server.pem", "--tls-key-file", folder / "server.pem"]
    with ExitStack() as running:
        for server in (
            stack.Redis(folder / "redis", None, list(map(str, tls))),
            secure_broker(folder, kafka_port),
        ):
            try:
                server.start()
            except stack.Unavailable as error:
                unavailable(f"needs servers with TLS: {error}")
            running.callback(server.stop, signal.SIGKILL)
        redis = f"rediss://:{REDIS_PASSWORD}@127.0.0.1:{redis_port}?ssl_ca_certs={folder / 'ca.pem'}"
        admin = client_file(folder, "admin", "admin")
        settings = fresh_settings(f"127.0.0.1:{kafka_port}", folder, kafka_config=admin, redis=redis)
        variables = {
            "CLINORM_KAFKA_CONFIG": str(client_file(folder, "worker", KAFKA_PASSWORD)),
            "CLINORM_MODELS": str(folder / "elsewhere"),
            "CLINORM_TOKEN": TOKEN,
            "CLINORM_LOG_LEVEL": "debug",
            "SABOTAGE": str(folder),
        }
        cluster = running.enter_context(Cluster(settings, folder, variables))
        cluster.create_topics()
        grant(settings)
        cluster.deploy(model_path)
        wait_for(cluster.start_worker(SABOTAGED).is_ready)
        yield cluster


def test_entries_are_coded_over_sasl_and_tls_with_a_model_from_redis(cluster):
    put(cluster.settings, {"id": "1", "text": "hta"}, {"id": "2", "text": "turno para el martes"})
    result_of(cluster.settings, "1", status="coded")
    wait_for(lambda: read(cluster.settings, cluster.settings.review_topic))
    assert "worker" in cluster.command("status")


def test_a_worker_that_may_not_read_its_results_says_so_and_goes_on(cluster):
    put(cluster.settings, {"id": "new", "revision": "x"}, {"id": "after", "text": "hta"})
    result_of(cluster.settings, "after", status="coded")
    assert "May not read" in cluster.workers[0].log


@pytest.mark.parametrize("path", ["/normalize", "/fhir/ConceptMap/$translate"])
def test_what_takes_entries_needs_the_token(cluster, path):
    for header in ("", f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer é"):
        assert cluster.workers[0].request(path, b'{"text": "hta"}', {"Authorization": header})[0] == 401


def test_probes_and_metrics_stay_open(cluster):
    assert [cluster.workers[0].request(path)[0] for path in ("/healthz", "/readyz", "/metrics")] == [200] * 3


def test_a_wrong_kafka_password_is_named_and_the_worker_is_not_ready(cluster):
    worker = cluster.start_worker(CLINORM_RDKAFKA_SASL_PASSWORD="wrong-s3cret")
    wait_for(lambda: "Authentication failed" in worker.log)
    assert not worker.is_ready() and worker.stop() == 0
    assert "s3cret" not in worker.log


def test_no_log_line_or_metric_holds_entry_text_or_a_secret(cluster):
    settings, worker = cluster.settings, cluster.workers[0]
    entries = [
        {"id": MARK, "text": f"asma {MARK}", "patient": MARK, "metadata": {MARK: MARK}},
        {"id": f"{MARK}-long", "text": MARK * 100},
        {"id": f"{MARK}-poison", "text": POISON},
        {"text": MARK},
    ]
    put(settings, *entries, f'{{"text": "{MARK}'.encode(), MARK.encode() + b"\xff", key=MARK.encode())
    wait_for(lambda: sum(r["id"] != "new" for r in read(settings, settings.rejected_topic)) == 5)
    allowed = {"Authorization": f"Bearer {TOKEN}"}
    assert worker.request("/normalize", orjson.dumps(entries), allowed)[0] == 200
    assert worker.request("/normalize", MARK.encode(), allowed)[0] == 400
    worker.request(f"/fhir/ConceptMap/$translate?text={MARK}", headers=allowed)
    assert worker.request(f"/{MARK}", headers=allowed)[0] == 404
    with socket.create_connection(("127.0.0.1", worker.port)) as client:  # a request that is not HTTP
        client.sendall(f"POST /normalize HTTP/1.1\r\nAuthorization Bearer {TOKEN} {MARK}\r\n\r\n".encode())
        assert b" 400 " in client.recv(100)
    said = worker.request("/metrics")[1].decode() + worker.log + cluster.command("status", "--json")
    assert "An entry made model" in said and "Rejected" in said
    assert [word for word in (MARK, POISON, "s3cret") if word in said] == []
    assert all(orjson.loads(line)["level"] for line in worker.log.splitlines())
