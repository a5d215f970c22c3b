// The kinds of panel, variable and dashboard that we use. It knows no metric.

local datasource = { type: 'prometheus', uid: '${datasource}' };
local titles = { fabric: 'InfiniBand fabric', node: 'InfiniBand node', job: 'Slurm job on the fabric', slurm: 'Slurm' };
local url(name) = '/d/hpc-textfile-%s?${datasource:queryparam}' % name;

// A newline would be `\n` in JSON, and hide the start of a name from the command that changes the prefix.
local oneLine(query) = std.strReplace(query, '\n', ' ');
local target(index, query) = { refId: std.char(std.codepoint('A') + index), expr: oneLine(query) };
local instant(query) = [target(0, query) { instant: true, format: 'table' }];
local ranges(queries) = std.mapWithIndex(function(index, pair) target(index, pair[1]) { legendFormat: pair[0] }, queries);

local panel(type, title, description, height) =
  { type: type, title: title, description: description, datasource: datasource, height:: height };
local steps(list) = { mode: 'absolute', steps: list };
local legend = { showLegend: true, displayMode: 'list', placement: 'bottom', calcs: [] };
local tooltip = { mode: 'multi', sort: 'desc' };
local property(column, id, value) = { matcher: { id: 'byName', options: column }, properties: [{ id: id, value: value }] };

// A cell of such a column leads to the dashboard of that node or job.
local linkedColumns = { instance: 'node', jobid: 'job' };
local columnLink(label) = [{
  title: titles[linkedColumns[label]],
  url: '%s&${__url_time_range}&var-%s=${__value.raw}' % [url(linkedColumns[label]), label],
}];
local headings = { alertname: 'alert', instance: 'node', jobid: 'job', peer_name: 'switch', peer_port: 'switch port', peer_guid: 'switch GUID' };
local heading(label) = std.get(headings, label, std.strReplace(label, '_', ' '));

// Each line of panels lies below the last, and its panels share the width.
local placeLines(lines, y, id) =
  if lines == [] then [] else
    local line = lines[0], width = 24 / std.length(line), height = line[0].height;
    local place(index, item) = item { id: id + index, gridPos: { x: index * width, y: y, w: width, h: height } };
    std.mapWithIndex(place, line) + placeLines(lines[1:], y + height, id + std.length(line));

// Grafana keeps the panels of a folded row inside it, and those of an open row after it.
local placeRows(rows, y=0, id=1) =
  if rows == [] then [] else
    local row = rows[0], body = placeLines(row.lines, y + 1, id + 1), last = body[std.length(body) - 1].gridPos;
    local head = { type: 'row', title: row.title, id: id, gridPos: { x: 0, y: y, w: 24, h: 1 }, collapsed: row.isFolded };
    local shown = if row.isFolded then [head { panels: body }] else [head { panels: [] }] + body;
    shown + placeRows(rows[1:], if row.isFolded then y + 1 else last.y + last.h, id + 1 + std.length(body));

{
  // Each entry is a value, its word and its colour.
  words(entries):: [{ type: 'value', options: { [std.toString(e[0])]: { text: e[1], color: e[2] } for e in entries } }],

  // With `isAlarm`, any value above 0 is red.
  stat(title, description, query, unit='none', isAlarm=false, words=[]):: panel('stat', title, description, 4) {
    targets: [target(0, query) { instant: true }],
    fieldConfig: {
      defaults: {
        unit: unit,
        mappings: words,
        noValue: 'Unknown',
        thresholds: steps(
          if isAlarm then [{ color: 'text', value: null }, { color: 'green', value: 0 }, { color: 'red', value: 1 }]
          else [{ color: 'text', value: null }]
        ),
      },
      overrides: [],
    },
    options: {
      reduceOptions: { calcs: ['lastNotNull'] },
      orientation: 'auto',
      colorMode: 'value',
      graphMode: 'none',
      justifyMode: 'auto',
      textMode: 'value',
      wideLayout: true,
      showPercentChange: false,
      percentChangeColorMode: 'standard',
    },
  },

  // It has a column for each of `labels`. With a heading in `value`, it has one more, and is sorted by that.
  table(title, description, query, labels, value=null, unit='none', words=[], isWorstHigh=true)::
    local columns = labels + (if value == null then [] else ['Value']);
    panel('table', title, description, 8) {
      targets: instant(query),
      transformations: [
        { id: 'filterFieldsByName', options: { include: { names: columns } } },
        {
          id: 'organize',
          options: {
            indexByName: { [columns[index]]: index for index in std.range(0, std.length(columns) - 1) },
            renameByName: { [name]: if name == 'Value' then value else heading(name) for name in columns },
          },
        },
      ],
      fieldConfig: {
        defaults: { custom: { align: 'auto', cellOptions: { type: 'auto' }, inspect: false, minWidth: 60 } },
        overrides: [property(heading(label), 'links', columnLink(label)) for label in labels if label in linkedColumns]
                   + (if value == null then [] else [property(value, 'unit', unit), property(value, 'mappings', words)]),
      },
      options: {
        frameIndex: 0,
        showHeader: true,
        sortBy: [if value == null then { displayName: heading(labels[0]) } else { displayName: value, desc: isWorstHigh }],
      },
    },

  // Each of `queries` is a legend and its query.
  graph(title, description, queries, unit='short', isStacked=false):: panel('timeseries', title, description, 8) {
    targets: ranges(queries),
    fieldConfig: {
      defaults: {
        unit: unit,
        min: 0,
        custom: { fillOpacity: if isStacked then 40 else 8, stacking: { mode: if isStacked then 'normal' else 'none' } },
      },
      overrides: [],
    },
    options: { legend: legend, tooltip: tooltip },
  },

  // For levels that may be negative, and for ratios that span many powers of ten.
  withoutFloor:: { fieldConfig+: { defaults+: { min:: null, custom+: { fillOpacity: 0 } } } },
  logarithmic:: $.withoutFloor { fieldConfig+: { defaults+: { custom+: { scaleDistribution: { type: 'log', log: 10 } } } } },

  timeline(title, description, queries, words):: panel('state-timeline', title, description, 8) {
    targets: ranges(queries),
    fieldConfig: {
      defaults: { mappings: words, color: { mode: 'fixed', fixedColor: 'text' }, custom: { fillOpacity: 70 } },
      overrides: [],
    },
    options: { legend: legend { showLegend: false }, tooltip: tooltip { mode: 'single' }, mergeValues: true, rowHeight: 0.9, showValue: 'auto' },
  },

  row(title, lines, isFolded=false):: { title: title, lines: lines, isFolded: isFolded },

  // It offers the values that `label` has in the selected series.
  variable(name, title, selector, label=name):: {
    name: name,
    label: title,
    type: 'query',
    datasource: datasource,
    query: 'label_values(%s, %s)' % [selector, label],
    refresh: 2,
    sort: 1,
  },
  // Grafana replaces a value that is not among a list's options by the first option, but keeps what is in a text box.
  textBox(name, title):: { name: name, label: title, type: 'textbox', query: '' },
  allByDefault:: { multi: true, includeAll: true, current: { text: 'All', value: '$__all' } },

  dashboard(name, description, variables, rows, range='6h'):: {
    uid: 'hpc-textfile-' + name,
    title: titles[name],
    description: description,
    tags: ['hpc-textfile'],
    schemaVersion: 38,
    refresh: '1m',
    graphTooltip: 1,
    time: { from: 'now-' + range, to: 'now' },
    templating: { list: [{ name: 'datasource', label: 'Data source', type: 'datasource', query: 'prometheus' }] + variables },
    links: [
      {
        type: 'link',
        title: titles[other],
        url: url(other),
        keepTime: true,
        includeVars: false,
        asDropdown: false,
        targetBlank: false,
        icon: 'dashboard',
        tags: [],
        tooltip: '',
      }
      for other in std.objectFields(titles)
      if other != name
    ],
    panels: placeRows(rows),
  },
}
