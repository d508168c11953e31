//! The findings as CSV, streamed, and safe to open in a spreadsheet.

use anyhow::Result;
use axum::body::Body;
use axum::http::header;
use axum::response::IntoResponse;
use jiff::Timestamp;

use super::fault::Reply;
use super::frame::Frame;
use crate::store::{FindingRow, Search};

const BATCH: usize = 2_000;
/// The mark tells Excel that this is UTF-8.
const HEADER: &str = "\u{feff}id,found_at,repository,pull_request,author,path,line,severity,category,rule,title,description,state,outcome,evidence,by_autofix,is_corrected,url\r\n";

pub(super) async fn findings(frame: Frame) -> Reply {
    let (store, filter, search) =
        (frame.dashboard.store.clone(), frame.filter()?, frame.choice.search()?);
    let batches = futures::stream::try_unfold(search, move |search| {
        let (store, filter) = (store.clone(), filter.clone());
        async move {
            let rows = store.findings(&filter, &search, BATCH).await?;
            rows.last()
                .map(|last| anyhow::Ok((write(&rows)?, Search { before: Some(last.id), ..search })))
                .transpose()
        }
    });
    let body =
        futures::StreamExt::chain(futures::stream::iter([Ok(HEADER.as_bytes().to_vec())]), batches);
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"findings.csv\""),
    ];
    Ok((headers, Body::from_stream(body)).into_response())
}

fn write(rows: &[FindingRow]) -> Result<Vec<u8>> {
    let mut csv = csv::WriterBuilder::new()
        .quote_style(csv::QuoteStyle::Always)
        .terminator(csv::Terminator::CRLF)
        .from_writer(Vec::new());
    for row in rows {
        let at = format!("{:.0}", Timestamp::from_millisecond(row.at)?);
        let [id, number, line, by_autofix, is_corrected] =
            [row.id, row.number, row.line, row.by_autofix, row.is_corrected].map(|n| n.to_string());
        let FindingRow {
            repo,
            author,
            path,
            severity,
            category,
            rule,
            title,
            description,
            state,
            outcome,
            evidence,
            url,
            ..
        } = row;
        let cells = [
            &id,
            &at,
            repo,
            &number,
            author,
            path,
            &line,
            severity,
            category,
            rule,
            title,
            description,
            state,
            outcome,
            evidence,
            &by_autofix,
            &is_corrected,
            url,
        ];
        csv.write_record(cells.map(|cell| inert(cell)))?;
    }
    Ok(csv.into_inner()?)
}

/// `cell` with an apostrophe wherever a spreadsheet could see a formula begin. Where the locale
/// splits on semicolons, quotes are no protection, so those and line breaks start cells too.
fn inert(cell: &str) -> String {
    let guard = |piece: &str| {
        let is_formula = piece
            .trim_start_matches([' ', '"'])
            .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        if is_formula { format!("'{piece}") } else { piece.to_owned() }
    };
    cell.replace(char::is_control, " ").split_inclusive(';').map(guard).collect()
}
