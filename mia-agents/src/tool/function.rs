use std::fmt;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use mia_errors::{Result, names, parse_or_error};
use mia_policy::Request;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Tool, ToolOutput, ToolSpec};
use crate::Context;

type Body<A> = dyn Fn(A, Context) -> BoxFuture<'static, Result<ToolOutput>> + Send + Sync;
type Needs<A> = dyn Fn(&A) -> Vec<Request> + Send + Sync;

/// A tool made from a closure, by [`tool`] or [`tool_with_context`].
pub struct FunctionTool<A> {
    spec: ToolSpec,
    body: Box<Body<A>>,
    needs: Option<Box<Needs<A>>>,
}

/// Makes a tool from a closure. Its schema comes from the type of the argument.
///
/// ```
/// use mia_agents::tool;
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Ticket {
///     id: u32,
/// }
///
/// let lookup = tool("lookup_ticket", "Fetch one ticket", |ticket: Ticket| async move {
///     Ok(format!("ticket {} is open", ticket.id))
/// });
/// ```
pub fn tool<A, F, O>(
    name: impl Into<String>,
    description: impl Into<String>,
    body: impl Fn(A) -> F + Send + Sync + 'static,
) -> FunctionTool<A>
where
    A: DeserializeOwned + JsonSchema,
    F: Future<Output = Result<O>> + Send + 'static,
    O: Into<ToolOutput>,
{
    tool_with_context(name, description, move |arguments, _| body(arguments))
}

/// Like [`tool`], for a closure that also takes the [`Context`]: the working directory, the
/// host's values for this turn, and the way to ask the user.
pub fn tool_with_context<A, F, O>(
    name: impl Into<String>,
    description: impl Into<String>,
    body: impl Fn(A, Context) -> F + Send + Sync + 'static,
) -> FunctionTool<A>
where
    A: DeserializeOwned + JsonSchema,
    F: Future<Output = Result<O>> + Send + 'static,
    O: Into<ToolOutput>,
{
    FunctionTool {
        spec: ToolSpec::of::<A>(name, description),
        body: Box::new(move |arguments, cx| {
            let work = body(arguments, cx);
            Box::pin(async move { work.await.map(Into::into) })
        }),
        needs: None,
    }
}

impl<A> FunctionTool<A> {
    /// States the permissions that a call needs, so that rules can judge its arguments.
    ///
    /// Unless one of them is the tool's [own permission](Self::with_permission), the call needs
    /// that too, with the subject `*`.
    #[must_use]
    pub fn with_needs<R>(mut self, needs: impl Fn(&A) -> R + Send + Sync + 'static) -> Self
    where
        R: IntoIterator<Item = Request>,
    {
        self.needs = Some(Box::new(move |arguments| {
            needs(arguments).into_iter().collect()
        }));
        self
    }

    /// Puts the tool under another permission than its name, so that several tools can share rules.
    #[must_use]
    pub fn with_permission(mut self, permission: impl Into<String>) -> Self {
        self.spec = self.spec.with_permission(permission);
        self
    }

    /// Says that the tool changes nothing, so that its calls can run concurrently.
    #[must_use]
    pub fn read_only(mut self) -> Self {
        self.spec = self.spec.read_only();
        self
    }
}

#[async_trait]
impl<A: DeserializeOwned + Send + 'static> Tool for FunctionTool<A> {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    async fn call(&self, arguments: &Value, cx: &Context) -> Result<ToolOutput> {
        let arguments = parse_or_error(names::tool::INVALID_ARGUMENTS, arguments)?;
        cx.until_cancelled((self.body)(arguments, cx.clone()))
            .await?
    }

    fn needs(&self, arguments: &Value, _: &Context) -> Result<Vec<Request>> {
        // Parsed even when unused, so that nobody is asked to approve a malformed call.
        let arguments = parse_or_error(names::tool::INVALID_ARGUMENTS, arguments)?;
        Ok(match &self.needs {
            Some(needs) => needs(&arguments),
            None => vec![Request::new(self.spec.permission.as_str(), "*")],
        })
    }
}

impl<A> fmt::Debug for FunctionTool<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("FunctionTool")
            .field(&self.spec.name)
            .finish()
    }
}
