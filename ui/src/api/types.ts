// Short names for the API's types. They all come from docs/openapi.json, by way of schema.mjs.
import type { ReplyOf } from './routes';
import type { components } from './schema';

export type Schema<Name extends keyof components['schemas']> = components['schemas'][Name];

export type Value = Schema<'Value'>;
export type Attributes = Schema<'Attributes'>;
export type Series = Schema<'Series'>;
export type Scope = Schema<'Scope'>;
export type SpanEvent = Schema<'Event'>;
export type Span = Schema<'Span'>;
export type Endpoint = Schema<'Endpoint'>;
export type Group = Schema<'EndpointGroup'>;
export type Version = Schema<'Version'>;
export type Issue = Schema<'Issue'>;
export type Metric = Schema<'Metric'>;
export type Service = Schema<'Service'>;
export type KeysReply = ReplyOf<'logs/keys'>;
export type Status = ReplyOf<'status'>;
export type GroupsReply = ReplyOf<'endpoints/groups'>;

/** The dashboard asks for logs with `include=position`. A position is unique, and sorts as the rows do. */
export type Log = Schema<'PositionedLog'>;

/** What an endpoint and a group of endpoints have in common. */
export type Figures = Omit<Group, 'labels'>;

/** How much a service has sent of each signal. */
export type Sender = Status['rates'];

/** Any reply that can be incomplete, and then says why. */
export type Reply = Pick<Status, 'partial'>;

/** What the replies of all charts have in common. */
export type ChartReply = Pick<ReplyOf<'logs/chart'>, 'partial' | 'series' | 'step'>;
