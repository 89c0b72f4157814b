// The SQL route, and its result as text.
import { send } from '../../api/client';
import type { BodyOf, ReplyOf } from '../../api/routes';
import { csvLine } from '../../lib/csv';

export type SqlType = SqlResult['types'][number];

export type SqlQuestion = BodyOf<'sql', 'POST'>;

export type SqlResult = ReplyOf<'sql', 'POST'>;

export const runSql = (question: SqlQuestion, signal: AbortSignal) => send('POST', 'sql', question, { signal });

/** NULL is empty. */
export const cellText = (cell: unknown, indent?: number) =>
  cell === null ? '' : typeof cell === 'string' ? cell : JSON.stringify(cell, null, indent);

export const toCsv = ({ columns, rows }: SqlResult) => [columns, ...rows].map(csvLine);

export const toJsonLines = ({ columns, rows }: SqlResult) =>
  rows.map((row) => `{${columns.map((name, at) => `${JSON.stringify(name)}:${JSON.stringify(row[at])}`).join(',')}}\n`);

/** Where in `sql` the mistake is that the server's message names, or undefined. Its columns count code points. */
export function mistakeOffset(sql: string, message: string) {
  const [, line, column] = /^line (\d+), column (\d+):/.exec(message)?.map(Number) ?? [];
  if (!line || !column) return undefined;
  const lines = sql.split('\n').slice(0, line);
  return [
    ...lines.slice(0, -1),
    Array.from(lines.at(-1) ?? '')
      .slice(0, column - 1)
      .join(''),
  ].join('\n').length;
}
