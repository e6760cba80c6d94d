"""Neighbours from Redis 8's vector sets (HNSW), at the least search effort that gives firth's recall."""

import socket
import subprocess
import time

import redis

import firth
from harness import WORK, record, seconds
from inputs import large_model
from queries import K, ask_firth, each, questions, recall


def start_redis():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    server = subprocess.Popen(command, cwd=WORK, stdout=subprocess.DEVNULL)
    time.sleep(1)
    return server, redis.Redis("127.0.0.1", port, protocol=2)


def load(client, model):
    pipeline = client.pipeline(transaction=False)
    for row, word in enumerate(model):
        pipeline.execute_command("VADD", "words", "FP32", model.vector(word).tobytes(), word)
        if len(pipeline) == 1000 or row == len(model) - 1:
            pipeline.execute()


def ask_redis(client, model, asked, effort):
    """Seconds a question inside the server, without the network or the client, and the words found."""
    client.config_resetstat()
    found = []
    for q in asked:
        units = [model.space.vectors.unit(model.space.words.find(word)) for word in q]
        target = units[1] - units[0] + units[2] if len(q) == 3 else units[0]
        words = client.execute_command(
            "VSIM", "words", "FP32", target.tobytes(), "COUNT", K + len(q), "EF", effort
        )
        found.append([word for word in map(bytes.decode, words) if word not in q][:K])
    stats = {name.lower(): entry for name, entry in client.info("commandstats").items()}
    return stats["cmdstat_vsim"]["usec_per_call"] / 1e6, found


def main():
    model = firth.open(large_model())
    server, client = start_redis()
    try:
        loading, _ = seconds(load, client, model)
        rows = []
        for label, (asked, _) in questions(model).items():
            names = ("a", "b", "c") if len(asked[0]) == 3 else ("word",)
            exact = [dict(zip(names, q, strict=True), exact=True) for q in asked]
            answers = model.batch("analogy" if len(names) == 3 else "neighbors", exact)
            truth = [[hit.word for hit in answer.results] for answer in answers]
            ours, found = each(ask_firth, model, asked)
            goal = recall(found, truth)
            for effort in (16, 32, 64, 128, 256, 512, 1024, 2048):
                theirs, found = ask_redis(client, model, asked, effort)
                if (reached := recall(found, truth)) >= min(goal, 0.99):
                    break
            rows.append(
                {
                    "Query": label,
                    "firth": f"{ours * 1e6:,.0f} µs at {goal:.3f}",
                    "Redis": f"{theirs * 1e6:,.0f} µs at {reached:.3f} (EF {effort})",
                    "Times as fast": f"{theirs / ours:.1f}",
                }
            )
        facts = client.info()
        method = (
            f"Redis {facts['redis_version']} with its defaults (8-bit, M 16), on the model and the kinds of "
            "question above. EF doubles until its recall@10 equals firth's or 0.99, up to 2,048. Its time is "
            f"the server's own, without network or client. Loading took {loading:.0f} s and "
            f"{facts['used_memory'] / 1e6:.0f} MB; firth's file has {model.space.file.size / 1e6:.0f} MB."
        )
        record("vector_sets", "Beside Redis's vector sets", method, rows)
    finally:
        server.terminate()


if __name__ == "__main__":
    main()
