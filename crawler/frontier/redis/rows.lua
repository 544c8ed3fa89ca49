-- The entries. Each stands in exactly one place: a host's queue, a lease, a calendar, or none of them.
--
-- A queue is a sorted set, scored by minus the priority, of an arrival number and then a key.

local HOMES, TOTALS = PREFIX .. 'homes', PREFIX .. 'totals'
local QUEUED, DONE, ROBOTS = 0, 3, 2 -- as in entry.py
local HEADER = '>BBBBc8c8Hc0' -- as in rows.py

local MERGES = { max = math.max, min = math.min, add = function(a, b) return a + b end }

local function rows_of(key)
  return PREFIX .. 'rows:' .. key:sub(1, 8)
end

local function calendar_of(state)
  return PREFIX .. 'calendar:' .. state
end

local function load(key)
  local stored = redis.call('HGET', rows_of(key), key:sub(9))
  if stored then
    local state, kind, kept, leased, host, arrival, signals, rest = struct.unpack(HEADER, stored)
    return {
      key = key, state = state, kind = kind, kept = kept, leased = leased, host = host, arrival = arrival,
      signals = cmsgpack.unpack(signals), body = stored:sub(rest),
    }
  end
end

local function save(row)
  local signals = cmsgpack.pack(row.signals)
  local stored = struct.pack(HEADER, row.state, row.kind, row.kept, row.leased, row.host, row.arrival, #signals, signals)
    .. row.body
  write('HSET', rows_of(row.key), row.key:sub(9), stored)
  return stored
end

-- The weights are the cluster's, not the caller's, so that every worker ranks alike.
local weights

local function score_of(row)
  if row.kind == ROBOTS then
    return FIRST
  end
  weights = weights or cmsgpack.unpack(redis.call('HGET', TOTALS, 'weights') or cmsgpack.pack({}))
  local priority = 0
  for _, term in ipairs(weights) do
    local name, weight, half = unpack(term)
    local value = row.signals[name] or 0
    priority = priority + weight * value / (math.abs(value) + half)
  end
  return -priority
end

-- Give a waiting entry the place that its signals earn.
local function rank(row)
  if row.state == QUEUED and row.leased == 0 then
    write('ZADD', queue_of(row.host), score_of(row), row.arrival .. row.key)
    host_of(row.host)
  end
end

-- A queued robots.txt holds its home host, wherever it waits.
local function count_queued(row, change)
  write('HINCRBY', TOTALS, 'queued', change)
  if row.kind == ROBOTS then
    local home = host_of(row.key:sub(1, 8))
    home.gates = home.gates + change
  end
end

local function enqueue(row)
  row.state, row.arrival = QUEUED, struct.pack('>I8', write('HINCRBY', TOTALS, 'arrivals', 1))
  count_queued(row, 1)
end

local function offer(key, kind, body, updates)
  local row = load(key)
  local changed = not row
  if not row then
    row = { key = key, kind = kind, kept = 0, leased = 0, host = key:sub(1, 8), signals = {}, body = body }
    write('SADD', HOMES, row.host)
    enqueue(row)
  end
  for _, update in ipairs(updates) do
    local name, merge, value = unpack(update)
    local old = row.signals[name]
    row.signals[name] = old and MERGES[merge](old, value) or value
    changed = changed or row.signals[name] ~= old
  end
  if changed then
    rank(row)
    save(row)
  end
end

local function requeue(key)
  local row = load(key)
  if row and row.state ~= QUEUED then
    write('ZREM', calendar_of(row.state), key)
    enqueue(row)
    rank(row)
    save(row)
  end
end
