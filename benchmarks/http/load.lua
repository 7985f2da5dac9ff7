-- For wrk. Arguments: the number of products, the percentage of purchases, and a seed.
-- Products are drawn from Zipf 0.99, for reads and purchases alike.

local cumulative, count, purchases = {}, 0, 0

function init(arguments)
   count, purchases = tonumber(arguments[1]), tonumber(arguments[2]) / 100
   math.randomseed(tonumber(arguments[3]))
   local sum = 0
   for rank = 1, count do
      sum = sum + rank ^ -0.99
      cumulative[rank] = sum
   end
end

local function draw_id()
   local point, low, high = math.random() * cumulative[count], 1, count
   while low < high do
      local middle = math.floor((low + high) / 2)
      if cumulative[middle] < point then low = middle + 1 else high = middle end
   end
   return low * 7919 % count -- so that popular rows are not neighbours
end

function request()
   if math.random() < purchases then
      return string.format('POST /products/%d/purchase HTTP/1.1\r\nHost: localhost\r\n' ..
                           'Content-Length: 14\r\n\r\n{"quantity":1}', draw_id())
   end
   return string.format('GET /products/%d HTTP/1.1\r\nHost: localhost\r\n\r\n', draw_id())
end

function done(summary, latency)
   local errors = summary.errors
   print(string.format('result %f %f %d', summary.requests / summary.duration * 1e6,
                       latency:percentile(99) / 1e3,
                       errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
