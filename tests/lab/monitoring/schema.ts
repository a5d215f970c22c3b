// The types that a dashboard must have. dashboards.rs appends a call for each dashboard and each panel.

import type { Dashboard, Panel } from '@grafana/schema';
import type * as Stat from '@grafana/schema/dist/esm/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen';
import type * as Timeline from '@grafana/schema/dist/esm/raw/composable/statetimeline/panelcfg/x/StateTimelinePanelCfg_types.gen';
import type * as Table from '@grafana/schema/dist/esm/raw/composable/table/panelcfg/x/TablePanelCfg_types.gen';
import type * as Series from '@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen';

// In JSON, a member of an enum is its bare value.
type Json<T> = T extends string ? `${T}` : T extends object ? { [Key in keyof T]: Json<T[Key]> } : T;

type PanelOf<Options, Custom> = Json<
  Omit<Panel, 'options' | 'fieldConfig'> & { options: Options; fieldConfig: { defaults: { custom?: Custom } & Record<string, unknown>; overrides: unknown[] } }
>;

declare function dashboard(value: Json<Dashboard>): void;
declare function stat(value: PanelOf<Stat.Options, never>): void;
declare function state_timeline(value: PanelOf<Timeline.Options, Timeline.FieldConfig>): void;
declare function table(value: PanelOf<Table.Options, Table.FieldConfig>): void;
declare function timeseries(value: PanelOf<Series.Options, Series.FieldConfig>): void;
