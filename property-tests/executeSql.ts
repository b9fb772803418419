import { DatabaseSync } from 'node:sqlite'

/** Runs `sql` on the database at `path`, which is created if there is none, as another program would. */
export function executeSql(path: string, sql: string): void {
  using database = new DatabaseSync(path)
  database.exec(sql)
}
