// Builds the page from its data.
/* global el, facts, plain, counted, dated, Endpoints, Cells, TestSection, testsTable,
   verdictSection, coverageSection, inventorySection, layoutsReport */
'use strict';

// A map is drawn when it nears the window, or for printing.
function drawWhenNeeded({map}) {
    const notice = entries => entries.some(entry => entry.isIntersecting) && map.drawOnce();
    new IntersectionObserver(notice, {rootMargin: '1000px'}).observe(map.node);
    window.addEventListener('beforeprint', () => map.drawOnce());
}

function headerOf({about, verdict: {before, after}}, endpoints) {
    const named = ({name, started}) => started ? `${name} (${dated(started)})` : name;
    const title = before ? `${after.name} against ${before.name}` : about.label || 'Link report';
    return el('header', {}, el('h1', {}, el('span', {}, 'meshbw'), ' ', title),
        el('p', {class: 'small'},
            `${counted(endpoints.count, 'endpoint')} on ${counted(endpoints.hosts.length, 'host')}`,
            before ? `. Before: ${named(before)}. After: ${named(after)}.` :
                about.started && `, measured ${dated(about.started)}`));
}

function provenanceOf({about: {command, meshbw_version: version, mpi}, verdict}) {
    return el('footer', {}, facts([
        ['Command', Array.isArray(command) && el('code', {}, command.join(' '))],
        ['Measured by', version && `meshbw ${version}${mpi ? `, with ${mpi}` : ''}`],
        ['Its like', !verdict.before &&
            'The healthy cells of the same test, path, device models and distance.'],
        ['Units', 'GB/s is 10⁹ payload bytes a second, and us a microsecond. Data moves from a ' +
            'row to a column, for reads too. ± is a 95% interval.']]));
}

function reportOf(report, shades, number) {
    report.verdict = report.verdict || {};
    const endpoints = new Endpoints(report.endpoints);
    const sections = report.maps.map((map, i) => new TestSection(new Cells(map, endpoints, shades),
        report.verdict.findings || [], `test-${number}-${i}`));
    sections.forEach(drawWhenNeeded);
    return el('main', {}, headerOf(report, endpoints), verdictSection(report, sections),
        el('section', {}, el('h2', {}, 'Tests'), testsTable(sections),
            coverageSection(report.verdict)),
        sections.map(section => section.node),
        report.inventory && inventorySection(report, endpoints), provenanceOf(report));
}

function main() {
    const data = JSON.parse(document.getElementById('data').textContent);
    if (data.layouts)
        document.body.append(layoutsReport(data.layouts));
    (data.run ? [data.run] : data.comparisons || []).forEach(
        (report, number) => document.body.append(reportOf(report, data.shades, number)));
    document.getElementById('plain').remove();
    const words = selector => (document.querySelector(selector) || {}).textContent;
    document.title = plain([words('.banner strong'), words('h1')].filter(Boolean).join(' · '));
}

main();
