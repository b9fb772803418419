// The main file of a worker's process: it runs the exports of a module as its parent asks.
const tasks = await import(`${process.argv[2]}`)

process.on('message', async ([task, args]: [string, unknown[]]) => process.send?.([await tasks[task](...args)]))
process.on('disconnect', () => process.exit())
process.send?.(['ready'])
