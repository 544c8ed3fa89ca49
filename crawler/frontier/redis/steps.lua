-- What a worker may ask for. One call carries a numbered batch of steps, and gives a reply for each.

local LEASES, DEADLINES, KEPT = PREFIX .. 'leases', PREFIX .. 'deadlines', PREFIX .. 'kept'
local REPLY_LIFE = 7 * 86400 -- seconds; longer than any outage that a worker would sit through
local worker, number, known = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[4])

local function lease_of(token)
  local stored = redis.call('HGET', LEASES, token)
  return stored and cmsgpack.unpack(stored)
end

-- A Redis that lost its last writes gives out the same tokens again, so the owner must match too.
local function own_lease(token)
  local lease = lease_of(token)
  return lease and lease.worker == worker and lease
end

-- Free a lease's connection. With no pace the host was not asked.
local function disconnect(lease, pace)
  if lease.connected then
    local host = host_of(lease.host)
    lease.connected, host.busy = false, host.busy - 1
    if pace then
      pause(host, pace.pause)
      host.delay, host.connections = pace.delay, pace.connections
    elseif lease.token == host.last_token then
      host.spaced_until = 0
    end
  end
end

-- Gives its row, if it has one.
local function end_lease(lease)
  disconnect(lease)
  write('HDEL', LEASES, lease.token)
  write('ZREM', DEADLINES, lease.token)
  local row = load(lease.key)
  if row then
    row.leased = 0
  end
  return row
end

local function abandon(lease)
  if lease.connected then -- its request may have been cut short a moment ago
    local host = host_of(lease.host)
    pause(host, host.delay)
  end
  local row = end_lease(lease)
  if row then
    rank(row)
    save(row)
  end
end

local function grant(id, key, seconds)
  local host, token, row = host_of(id), write('HINCRBY', TOTALS, 'tokens', 1), load(key)
  host.busy, host.last_token, host.spaced_until = host.busy + 1, token, now + host.delay
  write('HSET', LEASES, token, cmsgpack.pack({ token = token, key = key, host = id, worker = worker, connected = true }))
  write('ZADD', DEADLINES, now + seconds, token)
  if row then
    row.leased = 1
    write('ZREM', queue_of(id), row.arrival .. key)
  end
  return { token, key, row and save(row) or '' }
end

local function abandon_expired()
  for _, token in ipairs(redis.call('ZRANGEBYSCORE', DEADLINES, '-inf', now)) do
    abandon(lease_of(token))
  end
end

local function batch(leases, wait)
  wait = wait < math.huge and string.format('%.6f', wait) or 'inf' -- a number would lose its fraction
  return { leases, wait, redis.call('HLEN', LEASES), tonumber(redis.call('HGET', TOTALS, 'queued') or 0) }
end

local function record(row, report)
  if report.state ~= QUEUED then
    count_queued(row, -1)
    if report.state ~= DONE then
      write('ZADD', calendar_of(report.state), report.due, row.key)
    end
  end
  if report.kept ~= row.kept then
    write('HINCRBY', KEPT, report.name, report.kept - row.kept)
    write('HINCRBY', KEPT, '', report.kept - row.kept)
  end
  row.state, row.kind, row.kept, row.host, row.body = report.state, report.kind, report.kept, report.host, report.body
  rank(row)
  save(row)
end

local steps = {}

function steps.offer(offers)
  for _, each in ipairs(offers) do
    offer(unpack(each))
  end
end

function steps.lease(count, seconds)
  abandon_expired()
  for _, id in ipairs(redis.call('ZRANGEBYSCORE', PAUSED, '-inf', now)) do
    host_of(id)
  end
  settle()
  local leases = {}
  while #leases < count do
    local best = redis.call('ZRANGE', READY, 0, 0)[1]
    if not best then
      break
    end
    local id = best:sub(9)
    leases[#leases + 1] = grant(id, redis.call('ZRANGE', queue_of(id), 0, 0)[1]:sub(9), seconds)
    settle()
  end
  local ready_at = redis.call('ZRANGE', PAUSED, 0, 0, 'WITHSCORES')[2]
  return batch(leases, ready_at and ready_at - now or math.huge)
end

-- Each entry comes as its key and that of its robots.txt.
function steps.claim(entries, count, seconds, busy)
  abandon_expired()
  local leases, wait = {}, math.huge
  for _, keys in ipairs(entries) do
    local robots = load(keys[2])
    local row = robots and robots.state == QUEUED and robots or load(keys[1])
    local key, id = row and row.key or keys[1], row and row.host or keys[1]:sub(1, 8)
    local host = host_of(id)
    local ready_at = math.max(host.paused_until, host.spaced_until)
    if #leases >= count or (row and row.leased == 1) or host.busy >= host.connections then
      wait = math.min(wait, busy)
    elseif ready_at > now then
      wait = math.min(wait, ready_at - now)
    else
      requeue(key)
      leases[#leases + 1] = grant(id, key, seconds)
    end
  end
  return batch(leases, wait)
end

function steps.renew(tokens, seconds)
  for _, token in ipairs(tokens) do
    if own_lease(token) then
      write('ZADD', DEADLINES, now + seconds, token)
    end
  end
end

function steps.leave()
  for _, token in ipairs(redis.call('HKEYS', LEASES)) do
    local lease = own_lease(token)
    if lease then
      abandon(lease)
    end
  end
end

function steps.release(token, id, pace)
  local lease = own_lease(token)
  if lease then
    disconnect(lease, pace)
    write('HSET', LEASES, token, cmsgpack.pack(lease))
  elseif pace then -- the lease is lost, but the host was asked, and its Retry-After stands
    pause(host_of(id), pace.pause)
  end
end

-- The offers are those of all the reports merged. So if any lease has ended, it does nothing and names them.
function steps.finish(reports, offers)
  local leases, ended = {}, {}
  for place, report in ipairs(reports) do
    leases[place] = own_lease(report.token)
    if not leases[place] then
      ended[#ended + 1] = report.token
    end
  end
  if #ended > 0 then
    return ended
  end
  for place, report in ipairs(reports) do
    local row = end_lease(leases[place])
    if row then
      record(row, report)
    end
  end
  steps.offer(offers)
end

function steps.requeue(keys)
  for _, key in ipairs(keys) do
    requeue(key)
  end
end

function steps.promote(state, before, most)
  local keys = redis.call('ZRANGEBYSCORE', calendar_of(state), '-inf', before, 'LIMIT', 0, most)
  steps.requeue(keys)
  return #keys
end

-- Overwrite some signals of each entry, perhaps none, and rank it afresh.
function steps.assign(changes)
  for _, change in ipairs(changes) do
    local row = load(change[1])
    if row then
      for name, value in pairs(change[2]) do
        row.signals[name] = value
      end
      rank(row)
      save(row)
    end
  end
end

-- The features are eight bytes each, and so is the site.
function steps.count(site, features, most)
  local counters, counts = PREFIX .. 'counts:' .. site, {}
  for at = 1, #features, 8 do
    local feature = features:sub(at, at + 7)
    counts[#counts + 1] = tonumber(redis.call('HGET', counters, feature)) or 0
    if counts[#counts] < most then write('HINCRBY', counters, feature, 1) end
  end
  return counts
end

function steps.remember(name, value, replacing)
  if replacing and replacing ~= (redis.call('HGET', PREFIX .. 'memos', name) or '') then return 0 end
  write('HSET', PREFIX .. 'memos', name, value)
  return 1
end

-- Gives 1 until `ranked` has been told that every queue is ranked by these weights.
function steps.weigh(terms)
  local packed = cmsgpack.pack(terms)
  if redis.call('HGET', TOTALS, 'weights') ~= packed then
    write('HSET', TOTALS, 'weights', packed, 'unranked', 1)
    weights = terms
  end
  return redis.call('HEXISTS', TOTALS, 'unranked')
end

function steps.ranked(terms)
  if redis.call('HGET', TOTALS, 'weights') == cmsgpack.pack(terms) then
    write('HDEL', TOTALS, 'unranked')
  end
end

-- A worker has one batch in flight, and sends it again if the answer is lost. It is run once. The worker also knows
-- the number of its last batch that wrote, which shows a Redis that has lost something since.
local last = PREFIX .. 'reply:' .. worker
local last_number, last_answer = cmsgpack.unpack(redis.call('GET', last) or cmsgpack.pack(0))
if number <= last_number then
  return last_answer
elseif last_number == 0 and known > 0 then
  return redis.error_reply('LOST everything')
end
local replies = {}
for place, step in ipairs(cmsgpack.unpack(ARGV[3])) do
  replies[place] = steps[step[1]](unpack(step, 2, 5)) or 0
  settle()
end
local answer = { replies, last_number, wrote and number or last_number }
if wrote then
  redis.call('SET', last, cmsgpack.pack(number, answer), 'EX', REPLY_LIFE)
elseif number % 1000 == 0 then -- a worker may be idle for longer than that
  redis.call('EXPIRE', last, REPLY_LIFE)
end
return answer
