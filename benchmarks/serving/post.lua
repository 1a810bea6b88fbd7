-- wrk script: POST the file named by the first argument, then print the totals as JSON.

function init(arguments)
  wrk.method = "POST"
  wrk.body = assert(io.open(arguments[1], "rb")):read("*a")
end

function done(summary)
  local errors = summary.errors
  local lost = errors.connect + errors.read + errors.write + errors.timeout
  print(string.format(
    '{"replies": %d, "microseconds": %d, "refused": %d, "lost": %d}',
    summary.requests, summary.duration, errors.status, lost
  ))
end
