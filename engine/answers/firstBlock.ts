/**
 * The first block for which `holds` does, given that it does at `head`. It looks no further back than it must, since most
 * nodes keep only recent state. `depth` is a first guess at how far that is.
 */
export async function firstBlock(holds: (block: number) => Promise<boolean>, head: number, depth = 0): Promise<number> {
  let [low, high] = [Math.max(-1, head - depth - 1), head]
  while (low >= 0 && (await holds(low))) [low, high] = [Math.max(-1, low - 2 * (high - low)), low]
  while (high - low > 1) {
    const middle = Math.floor((low + high) / 2)
    if (await holds(middle)) high = middle
    else low = middle
  }
  return high
}
