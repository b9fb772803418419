import { workerData } from 'piscina'
import { type CardId, type CardResult, type ErrorRow, newestErrors, queryCard } from './cards.ts'
import { currentLiveness, type Liveness } from './liveness.ts'
import { type HealthSample, openMetrics, type UsageEvent, writeEvents, writeSample } from './store.ts'
import type { Period } from './windows.ts'

// SQLite blocks the thread that calls it, for as long as a disk or a month's query takes.

const database = openMetrics(workerData.file)

export const write = (events: UsageEvent[]): void => writeEvents(database, events)
export const sample = (taken: HealthSample): void => writeSample(database, taken)
export const liveness = (now: number): Liveness => currentLiveness(database, now)
export const card = ({ id, period }: { id: CardId; period: Period }): CardResult => queryCard(database, id, period)
export const errors = (period: Period): ErrorRow[] => newestErrors(database, period)
export const close = (): void => void database.close()
