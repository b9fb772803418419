import { once } from 'node:events'
import { createServer } from 'node:http'
import { expect, onTestFinished, test } from 'vitest'
import { createWebhook } from './webhook.ts'

test('what a webhook did not take goes with the next post, once, and no redirect is followed', async () => {
  const [statuses, posts] = [[500, 307, 200], []]
  const server = createServer(async (request, response) => {
    posts.push({ url: request.url, auth: request.headers.authorization, ...(await new Response(request).json()) })
    response.writeHead(statuses.shift(), { location: '/elsewhere' }).end()
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => void server.close())
  const post = createWebhook(`http://me:p%40ss@127.0.0.1:${server.address().port}/secret`, '--webhook')

  expect(await post([{ text: 'one', facts: { n: 1 } }])).toBe('it answered 500')
  expect(await post([])).toBe('it answered 307')
  expect(await post([{ text: '<!channel>', facts: { n: 2 } }])).toBeUndefined()
  expect(await post([])).toBeUndefined()
  expect(posts.slice(2)).toEqual([
    { url: '/secret', auth: `Basic ${btoa('me:p@ss')}`, text: 'one\n&lt;!channel>', findings: [{ n: 1 }, { n: 2 }] },
  ])
})

test('a URL that is not one is refused without being repeated', () => {
  expect(() => createWebhook('hooks.localhost/secret', '--webhook')).toThrow(
    /^--webhook is not valid \(expected an http or https URL\)\. Correct that and try again\.$/,
  )
})
