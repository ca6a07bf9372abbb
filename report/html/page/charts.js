// Histograms and curves.
/* global el, svg, figure, size, counted, shadeColour, cssColour */
/* exported histogram, bars, curves */
'use strict';

const CHART = {width: 400, height: 190, left: 52, right: 390, top: 18, bottom: 152};
const SERIES = [['#0072b2', ''], ['#d55e00', '6 3'], ['#009e73', '2 2'], ['#cc79a7', '8 2 2 2']];

function linear(from, to, start, end) {
    return value => start + (end - start) * (value - from) / (to - from || 1);
}

function roundTicks(from, to) {
    const rough = (to - from) / 6 || 1, power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find(factor => factor * power >= rough);
    const first = Math.ceil(from / step);
    return Array.from({length: Math.floor(to / step) - first + 1},
        (_, i) => Number(((first + i) * step).toPrecision(8)));
}

// An axis is {title, ticks}, and a tick is [its place, its text].
function chart(name, across, up, marks) {
    const {width, height, left, right, top, bottom} = CHART;
    return svg('svg', {viewBox: `0 0 ${width} ${height}`, role: 'img', 'aria-label': name},
        up.ticks.map(([y, text]) => [
            svg('line', {x1: left, x2: right, y1: y, y2: y, class: 'grid'}),
            svg('text', {x: left - 5, y: y + 3, 'text-anchor': 'end'}, text)]),
        across.ticks.map(([x, text]) => [
            svg('line', {x1: x, x2: x, y1: bottom, y2: bottom + 4, class: 'axis'}),
            svg('text', {x, y: bottom + 15, 'text-anchor': 'middle'}, text)]),
        svg('text', {x: (left + right) / 2, y: height - 6, 'text-anchor': 'middle'}, across.title),
        svg('text', {x: 0, y: top - 9}, up.title),
        marks,
        svg('line', {x1: left, x2: right, y1: bottom, y2: bottom, class: 'axis'}));
}

// Counts are logarithmic, so that one bad cell in a million shows.
function histogram({logarithmic, from, to, bins}, title, tickText) {
    const {left, right, top, bottom} = CHART;
    const most = Math.max(...Object.values(bins).flat(), 10);
    const y = linear(-0.5, Math.log10(most), bottom, top);
    const x = linear(from, to, left, right);
    const ticks = logarithmic ? roundTicks(from, to).filter(Number.isInteger)
        .map(power => [x(power), tickText(Number(`1e${power}`))]) :
        roundTicks(from, to).map(tick => [x(tick), tickText(tick)]);
    const width = (right - left) / bins.usual.length;
    const colours = {
        usual: '#9fb0bd',
        better: cssColour(shadeColour({look: 'better', loss: -0.1})),
        worse: cssColour(shadeColour({look: 'worse', loss: 0.08})),
    };
    // In a bin, the smaller count stands before the larger.
    const columns = Object.entries(bins)
        .flatMap(([look, counts]) => counts.map((count, bin) => ({look, count, bin})))
        .filter(bar => bar.count).sort((a, b) => b.count - a.count)
        .map(({look, count, bin}) => svg('rect', {
            x: left + bin * width, width: width - 0.6, fill: colours[look],
            y: y(Math.log10(count)), height: bottom - y(Math.log10(count)),
        }, svg('title', {}, `${counted(count, 'cell')}, ${look}`)));
    const decades = Array.from({length: String(most).length},
        (_, i) => [y(i), `${10 ** (i % 3)}${['', 'k', 'M'][Math.floor(i / 3)]}`]);
    return el('figure', {class: 'histogram'}, chart('Histogram of all cells',
        {title, ticks}, {title: 'cells', ticks: decades}, columns));
}

// Each of `items` is {name, value}, and may have no value.
function bars(items, across, up) {
    const {left, right, top, bottom} = CHART;
    const most = 1.05 * items.reduce((high, {value = 0}) => Math.max(high, value), 0) || 1;
    const x = linear(0.5, items.length + 0.5, left, right), y = linear(0, most, bottom, top);
    const ticks = roundTicks(1, items.length).filter(Number.isInteger).map(tick => [x(tick), tick]);
    const width = (x(1) - x(0)) * (items.length > 100 ? 1 : 0.8);
    return el('figure', {class: 'bars'}, chart(`${up} by ${across}`, {title: across, ticks},
        {title: up, ticks: roundTicks(0, most).map(tick => [y(tick), tick])},
        items.map(({name, value = 0}, i) => svg('rect', {
            x: x(i + 1) - width / 2, width, y: y(value), height: bottom - y(value), fill: '#7f98ad',
        }, svg('title', {}, `${name}: ${figure(value)}`)))));
}

// Each of `series` is {name, points}, and a point is {bytes, value}.
function curves(series, unit) {
    const {left, right, top, bottom} = CHART;
    const all = series.flatMap(one => one.points), powers = all.map(at => Math.log2(at.bytes));
    const [first, last] = [Math.min(...powers), Math.max(...powers)];
    const most = 1.05 * Math.max(...all.map(at => at.value));
    const x = linear(first, last, left + 8, right - 16), y = linear(0, most, bottom, top);
    const place = at => [x(Math.log2(at.bytes)), y(at.value)];
    const pen = i => ({fill: 'none', 'stroke-width': 1.8, stroke: SERIES[i % SERIES.length][0],
        'stroke-dasharray': SERIES[i % SERIES.length][1] || undefined});
    const lines = series.map(({points}, i) => [
        svg('polyline', {...pen(i), points: points.map(place).join(' ')}),
        points.map(at => svg('circle', {cx: place(at)[0], cy: place(at)[1], r: 2.4,
            fill: pen(i).stroke},
        svg('title', {}, `${size(at.bytes)}: ${figure(at.value)} ${unit}`)))]);
    const step = Math.ceil((last - first) / 6) || 1, ticks = [];
    for (let power = Math.ceil(first); power <= last; power += step)
        ticks.push([x(power), size(2 ** power)]);
    return el('figure', {class: 'curves'},
        chart('Bandwidth by message size', {title: 'message size', ticks},
            {title: unit, ticks: roundTicks(0, most).map(tick => [y(tick), tick])}, lines),
        el('figcaption', {class: 'legend'}, series.map(({name}, i) => el('span', {},
            svg('svg', {width: 26, height: 8}, svg('path', {...pen(i), d: 'M0 4H26'})), name))));
}
