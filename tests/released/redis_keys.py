"""All that a Redis holds, as the commands that put it back. Unlike an RDB file, any version of Redis takes those."""

from itertools import chain

from msgspec import msgpack


def dump(client):
    return msgpack.encode([command for key in sorted(client.keys()) for command in _commands(client, key)])


def load(client, dumped):
    for command in msgpack.decode(dumped):
        client.execute_command(*command)


def _commands(client, key):
    match client.type(key):
        case b"string":
            yield "SET", key, client.get(key)
        case b"hash":
            yield "HSET", key, *chain(*client.hgetall(key).items())
        case b"set":
            yield "SADD", key, *client.smembers(key)
        case b"zset":
            for member, score in client.zrange(key, 0, -1, withscores=True):
                yield "ZADD", key, score, member
        case b"stream":
            for id, fields in client.xrange(key):
                yield "XADD", key, id, *chain(*fields.items())
            for group in client.xinfo_groups(key):
                assert not group["pending"]
                yield "XGROUP", "CREATE", key, group["name"], group["last-delivered-id"], "MKSTREAM"
        case other:
            raise NotImplementedError(other)
    if (seconds := client.ttl(key)) > 0:
        yield "EXPIRE", key, seconds
