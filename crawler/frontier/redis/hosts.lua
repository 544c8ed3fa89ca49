-- Whose turn it is. A host with work and a free connection is in one of two sorted sets: paused, by the time that
-- it is ready, or ready, by its best URL. Every time is Redis's, so workers need not agree on a clock.
--
-- The script is this file, rows.lua and steps.lua, in that order.

local PREFIX = KEYS[1]
local HOSTS, PAUSED, READY = PREFIX .. 'hosts', PREFIX .. 'paused', PREFIX .. 'ready'
local FIRST = '-inf' -- the score of a robots.txt

local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6

local wrote = false
local function write(...)
  wrote = true
  return redis.call(...)
end

local function queue_of(id)
  return PREFIX .. 'queue:' .. id
end

local touched = {}

-- A host's record, to change at will. `settle` stores it.
local function host_of(id)
  if not touched[id] then
    local host = { paused_until = 0, spaced_until = 0, delay = 0, connections = 1, busy = 0, last_token = 0, gates = 0 }
    host.stored = redis.call('HGET', HOSTS, id)
    if host.stored then
      host.paused_until, host.spaced_until, host.delay, host.connections, host.busy, host.last_token, host.gates,
        host.set, host.member = cmsgpack.unpack(host.stored)
    end
    touched[id] = host
  end
  return touched[id]
end

local function pause(host, seconds)
  host.paused_until = math.max(host.paused_until, now + seconds)
end

-- The set, score and member with which a host should stand in line, if at all.
local function standing(id, host)
  if host.busy >= host.connections then
    return
  end
  local best, score = unpack(redis.call('ZRANGE', queue_of(id), 0, 0, 'WITHSCORES'))
  if not best or (host.gates > 0 and score ~= FIRST) then
    return
  end
  local ready_at = math.max(host.paused_until, host.spaced_until)
  if ready_at > now then
    return PAUSED, ready_at, id
  end
  return READY, score, best:sub(1, 8) .. id -- equal scores sort by member, and so by arrival
end

local function settle()
  for id, host in pairs(touched) do
    local set, score, member = standing(id, host)
    local record = cmsgpack.pack(
      host.paused_until, host.spaced_until, host.delay, host.connections, host.busy, host.last_token, host.gates,
      set, member, score)
    if record ~= host.stored then -- most links leave a host's best URL as it was
      if host.set then
        write('ZREM', host.set, host.member)
      end
      if set then
        write('ZADD', set, score, member)
      end
      write('HSET', HOSTS, id, record)
    end
  end
  touched = {}
end
