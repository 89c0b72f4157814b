// What the routes under alerts/ give and take. docs/alerts.md has the meaning of each field.
import type { ReplyOf } from '../../api/routes';
import type { Schema } from '../../api/types';

export type Labels = Schema<'AlertLabels'>;
export type Rule = Schema<'SavedAlertRule'>;
export type Kind = Rule['kind'];
export type Channel = Schema<'SavedAlertChannel'>;
export type ChannelType = Channel['type'];
export type Delivery = Schema<'AlertDelivery'>;
export type AlertNotice = Schema<'AlertNotice'>;
export type Silence = Schema<'SavedAlertSilence'>;
export type Message = Schema<'AlertMessage'>;
export type TestReply = Schema<'AlertTest'>;
export type ActiveReply = ReplyOf<'alerts'>;
export type ActiveAlert = ActiveReply['alerts'][number];
export type PreviewReply = ReplyOf<'alerts/rules/preview', 'POST'>;
