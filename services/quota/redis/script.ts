/**
 * Every change to the counters. It compares and adds, and decides nothing. ARGV: the operation, and its JSON.
 *
 * KEYS[1] is one hash, so that an eviction takes all of the counts or none:
 *   run, epoch               the server's run_id, and the token of the rebuild
 *   from, to, built          the times that it covers, and when it was filled; absent during the rebuild
 *   spent, reserved, waited  + a counter
 *   allowed, revision, under, others  + a lease
 *   hold, inherited          + a turn; `inherited` alone counts the holds that the rebuild found in the store
 * KEYS[2] has the minutes, which the store does not know, and which so outlive a rebuild.
 *
 * An empty answer asks for a rebuild. Numbers are never re-encoded as JSON here, which would round them to 14 digits.
 */
export const script = `
local counts, minutes, operation, call = KEYS[1], KEYS[2], ARGV[1], cjson.decode(ARGV[2])
local function get(field, key) return tonumber(redis.call('HGET', key or counts, field)) or 0 end
local function set(...) redis.call('HSET', counts, ...) end
local function add(field, by, key) if by ~= 0 then redis.call('HINCRBY', key or counts, field, by) end end
local function take(field) return redis.call('HDEL', counts, field) == 1 end

local function minute(counter)
  if call.nowMs >= get('end ' .. counter, minutes) then
    redis.call('HSET', minutes, 'end ' .. counter, call.nowMs + 60000, counter, 0)
    redis.call('PEXPIRE', minutes, 120000)
  end
  return get(counter, minutes), get('end ' .. counter, minutes)
end

if operation == 'count' then
  local passed, tallies = 1, {}
  for at, guard in ipairs(call.guards) do
    local spent, endMs = minute(guard.counter)
    if spent >= guard.amount then passed = 0 end
    tallies[at] = { spent, 0, guard.amount, 0, endMs }
  end
  for at, guard in ipairs(call.guards) do
    add(guard.counter, passed, minutes)
    tallies[at][1] = tallies[at][1] + passed
  end
  return { passed, '', tallies }
end

local run = string.match(redis.call('INFO', 'server'), 'run_id:(%x+)')
local madeIn, epoch, from, to = unpack(redis.call('HMGET', counts, 'run', 'epoch', 'from', 'to'))
if madeIn ~= run then epoch, to = false, false end
local covered = to and call.atMs >= tonumber(from) and call.atMs < tonumber(to)

if operation == 'begin' then
  if covered then return { false } end
  if epoch and not to then return { epoch } end
  redis.call('UNLINK', counts)
  set('run', run, 'epoch', call.token)
  redis.call('PEXPIRE', counts, 2 * 86400000)
  return { call.token }
end

local function reserve(hold, sign)
  for _, entry in ipairs(hold.counters) do add('reserved ' .. entry.counter, sign * hold[entry.measure]) end
end

if operation == 'fill' then
  if epoch ~= call.token or to then return { 0 } end
  for counter, spent in pairs(call.spent) do set('spent ' .. counter, spent) end
  for turn, hold in pairs(call.holds) do
    reserve(cjson.decode(hold), 1)
    set('hold ' .. turn, hold, 'inherited ' .. turn, 1)
    add('inherited', 1)
  end
  set('from', call.from, 'to', call.to, 'built', call.nowMs)
  return { 1 }
end

local function holdOf(turn)
  local hold = redis.call('HGET', counts, 'hold ' .. turn)
  return hold and cjson.decode(hold)
end

-- A turn with no hold is one that the rebuild found closed, and counted; or that never reached a model.
if operation == 'settle' then
  local hold, waited, used = to and holdOf(call.turn), {}, call.used
  if not hold then return waited end
  take('hold ' .. call.turn)
  reserve(hold, -1)
  if take('inherited ' .. call.turn) then
    add('inherited', -1)
    used = call.inAll
  end
  for _, entry in ipairs(hold.counters) do
    if entry.brief then
      minute(entry.counter)
      add(entry.counter, call.used.tokens, minutes)
    else
      add('spent ' .. entry.counter, used[entry.measure])
    end
    if take('waited ' .. entry.counter) then table.insert(waited, entry.counter) end
  end
  return waited
end

if operation == 'grant' then
  local lease = call.lease
  if to and epoch == call.epoch and call.revision > get('revision ' .. lease) then
    for _, name in ipairs({ 'allowed', 'revision', 'under', 'others' }) do set(name .. ' ' .. lease, call[name]) end
  end
  return { 1 }
end

if not covered then return {} end

-- A turn that settled while the store still had it open is held for ever, so old holds that are in the way are read again.
local function doubtful(reserved)
  if reserved == 0 or get('inherited') == 0 or math.abs(call.nowMs - get('built')) < 5000 then return false end
  redis.call('UNLINK', counts)
  return true
end

if operation == 'release' then
  local spent, reserved, lease = get('spent ' .. call.counter), get('reserved ' .. call.counter), call.lease
  if doubtful(reserved) then return {} end
  local revision = math.max(get('revision ' .. lease), call.revision)
  set('allowed ' .. lease, math.min(get('allowed ' .. lease), spent + reserved), 'revision ' .. lease, revision)
  return { spent, reserved, revision }
end

local hold, earlier = cjson.decode(call.hold), holdOf(call.turn)
if earlier then
  if operation == 'confirm' and earlier.tokens >= hold.tokens and earlier.cost >= hold.cost then
    return { 1, epoch, {} }
  end
  take('hold ' .. call.turn)
  reserve(earlier, -1)
end

local passed, tallies = 1, {}
for at, guard in ipairs(call.guards) do
  local spent, reserved, endMs = get('spent ' .. guard.counter), get('reserved ' .. guard.counter), guard.endMs
  if guard.brief then spent, endMs = minute(guard.counter) end
  local allowed, others, lease = guard.amount, 0, guard.lease
  if lease then
    allowed = get('under ' .. lease) <= guard.amount and get('allowed ' .. lease) or 0
    others = get('others ' .. lease)
  end
  if spent + reserved + guard.need > allowed then
    if doubtful(reserved) then return {} end
    if reserved > 0 then set('waited ' .. guard.counter, 1) end
    passed = 0
  end
  tallies[at] = { spent, reserved, allowed, others, endMs }
end
if passed == 1 then
  set('hold ' .. call.turn, call.hold)
  reserve(hold, 1)
  for at, guard in ipairs(call.guards) do tallies[at][2] = tallies[at][2] + hold[guard.measure] end
end
return { passed, epoch, tallies }
`;
