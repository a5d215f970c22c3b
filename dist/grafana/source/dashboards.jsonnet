// The JSON files one folder up are made from this. From the project's root:
//   jsonnet -S -m dist/grafana dist/grafana/source/dashboards.jsonnet

local json(value) = if std.isString(value) then std.escapeStringJson(value) else std.toString(value);

// Each panel is one line, so that a diff shows which of them changed.
local text(dashboard) =
  local lines(items) = std.join(',\n', items);
  local field(name) =
    if name == 'panels' then '"panels": [\n' + lines(std.map(json, dashboard.panels)) + '\n]'
    else '"' + name + '": ' + json(dashboard[name]);
  '{\n' + lines(std.map(field, std.objectFields(dashboard))) + '\n}';

{
  'fabric.json': text(import 'fabric.libsonnet'),
  'job.json': text(import 'job.libsonnet'),
  'node.json': text(import 'node.libsonnet'),
  'slurm.json': text(import 'slurm.libsonnet'),
}
