-- wrk's script. The file holds whole HTTP requests, each ended by byte 2, with byte 1 wherever a number goes.
-- They come as conversations of `steps` requests. Each of `lanes` plays one conversation after another, under a new
-- number each time, and the lanes start at different steps so that even a short run sees every length.
local templates, sent, steps, lanes, first, ending = {}, 0
local threads = {}
wrong = 0

function setup(thread)
  threads[#threads + 1] = thread
end

function init(args)
  steps, lanes, first, ending = tonumber(args[2]), tonumber(args[3]), tonumber(args[4]), args[5]
  for whole in io.open(args[1], "rb"):read("*a"):gmatch("[^\2]+") do
    local parts = {}
    for part in whole:gmatch("[^\1]+") do parts[#parts + 1] = part end
    templates[#templates + 1] = parts
  end
end

function request()
  local lane = sent % lanes
  local place = math.floor(sent / lanes) + math.floor(lane * steps / lanes)
  local number = first + math.floor(place / steps) * lanes + lane
  sent = sent + 1
  return table.concat(templates[(number * steps + place % steps) % #templates + 1], tostring(number))
end

function response(status, _, body)
  if status ~= 200 or not body:find(ending, math.max(1, #body - 8000), true) then wrong = wrong + 1 end
end

function done(summary, latency)
  local errors = summary.errors
  local failed = threads[1]:get("wrong") + errors.connect + errors.read + errors.write + errors.timeout
  print("RESULT", summary.requests, summary.duration, latency:percentile(50), latency:percentile(99), failed)
end
