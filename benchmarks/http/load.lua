-- For wrk. Arguments: the number of products, the percentage of writes, a seed, and `put` if
-- those are to be PUTs and not purchases.
-- Products are drawn from Zipf 0.99, for reads and writes alike.

local cumulative, count, writes = {}, 0, 0
local write = 'POST /products/%d/purchase HTTP/1.1\r\nHost: localhost\r\n' ..
              'Content-Length: 14\r\n\r\n{"quantity":1}'

function init(arguments)
   count, writes = tonumber(arguments[1]), tonumber(arguments[2]) / 100
   math.randomseed(tonumber(arguments[3]))
   if arguments[4] == 'put' then
      write = 'PUT /products/%d HTTP/1.1\r\nHost: localhost\r\nContent-Length: 55\r\n\r\n' ..
              '{"name":"Kettle","price_cents":2500,"stock":1000000000}'
   end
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
   local read = 'GET /products/%d HTTP/1.1\r\nHost: localhost\r\n\r\n'
   return string.format(math.random() < writes and write or read, draw_id())
end

function done(summary, latency)
   local errors = summary.errors
   print(string.format('result %f %f %d', summary.requests / summary.duration * 1e6,
                       latency:percentile(99) / 1e3,
                       errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
